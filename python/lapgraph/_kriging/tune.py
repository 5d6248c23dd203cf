import os


def T(name, default):
    return type(default)(float(os.environ[name])) if name in os.environ else default
