"""Every option that the commands and the Python API share, each declared once.

The Click options, the config file's keys, the API's keywords and the reference all come from
these declarations. Nothing here imports NumPy, so that `dbn --help` starts quickly.
"""
