# @package forecaster
_target_: anticipation.training.forecaster.ForecasterMethod
task: ${task.name}
horizons: [1, 2, 5, 10, 30, 60, 300, 1800] # seconds; it gives the chance of a start within each
alert_horizon: null # how far ahead an alert looks; null suits it to the pace of the activities
false_alarms: null # accepted per hour; null is one for every ten onsets
