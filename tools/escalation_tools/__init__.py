"""Offline tools: corpora, training, evaluation and benchmarks."""
