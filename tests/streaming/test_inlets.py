import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize("lost", [0, -1, np.inf])
def test_a_pulse_without_contact_is_as_missing_in_arrays_as_in_a_file(model, files, tmp_path, lost):
    pulse = pd.read_csv(files["heart_rate"], dtype=float)
    pulse.loc[20:30, "bpm"] = lost
    pulse.to_csv(tmp_path / "pulse.csv", index=False)
    read, pushed = (
        model.predict(acceleration=files["acceleration"], heart_rate=given).filter(regex="^p_")
        for given in (tmp_path / "pulse.csv", (pulse.time, pulse.bpm))
    )
    np.testing.assert_allclose(pushed, read, atol=1e-5)
