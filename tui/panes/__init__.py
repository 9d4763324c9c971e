"""The six panes. Each draws its part of the state, and passes what the user does to the controller."""
