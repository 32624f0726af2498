"""From corpora of short utterances to a model for live sound."""
