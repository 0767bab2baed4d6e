"""Using a trained model: saving and loading it, and predicting as samples arrive or from files."""
