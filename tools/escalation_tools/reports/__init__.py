"""An experiment's report, figures and predictions as files, and a model's card."""
