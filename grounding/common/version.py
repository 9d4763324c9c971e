"""The product's version, at the bottom layer because servers are told it."""

VERSION = "0.1.0"
