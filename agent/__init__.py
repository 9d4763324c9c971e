"""The agent that answers a question with a SPARQL query, and the means to replay, debug and evaluate it."""
