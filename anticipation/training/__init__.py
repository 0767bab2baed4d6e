"""What fits predictors: DataModules, LightningModules, callbacks and one method per experiment."""
