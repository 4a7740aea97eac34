"""Leads the commands that SCons runs to the stand-ins of `consthoist run`.

SCons gives its commands an environment that the build script makes from scratch. So the variables
are added at the last moment, where the script cannot replace them or write them down.
"""


def _enter_consthoist(this_file):
    import os

    import SCons.Action
    import SCons.Node.FS
    import SCons.Script.Main
    import SCons.Util

    folder = os.path.dirname(os.path.dirname(os.path.abspath(this_file)))
    stand_ins = {"PATH": os.path.join(folder, "path"), "COMPILER_PATH": os.path.join(folder, "drivers")}
    # These tell `consthoist cc` in a command about the run, and ccache about `consthoist`.
    settings = {name: value for name, value in os.environ.items() if name.startswith("CONSTHOIST_") or name == "CCACHE_EXTRAFILES"}

    def entries(value):
        if isinstance(value, (list, tuple)):
            return [str(entry) for entry in SCons.Util.flatten(value)]
        return str(value).split(os.pathsep) if value else []

    # SCons makes each output depend on the program that it finds for the command.
    os.environ["PATH"] = os.pathsep.join(it for it in entries(os.environ.get("PATH")) if it != stand_ins["PATH"])

    original = SCons.Action.get_default_ENV

    def get_default_ENV(env):
        variables = {**settings, **original(env)}
        for name, ours in stand_ins.items():
            theirs = entries(variables.get(name, os.defpath if name == "PATH" else ""))
            variables[name] = os.pathsep.join([ours] + [it for it in theirs if it != ours])
        return variables

    SCons.Action.get_default_ENV = get_default_ENV
    # This folder was named in place of the usual ones, such as the project's `site_scons`.
    SCons.Script.Main._load_all_site_scons_dirs(SCons.Node.FS.get_default_fs().SConstruct_dir.get_internal_path())


_enter_consthoist(__file__)
