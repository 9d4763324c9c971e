"""The results screen of an evaluation."""
