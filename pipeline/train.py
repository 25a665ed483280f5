from ahead import train_ahead
from stage import point_given, stage
from stepout.engine.execution import execute

with stage() as (settings, folder):
    if settings.runner.name == "dask":
        train_ahead(settings, folder, point_given(settings))
    else:
        execute("train", settings, folder, point_given(settings))
