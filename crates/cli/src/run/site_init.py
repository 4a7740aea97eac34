"""Leads the commands that SCons runs to the stand-ins of `consthoist run`.

SCons gives its commands an environment that the build script makes from scratch. So the variables
are added at the last moment, where the script cannot replace them or write them down.

Every name at the top level here becomes visible to the build script, so there is just one.
"""


def _enter_consthoist(this_file: str) -> None:
    import os
    import sys
    from typing import Any, Callable, Dict, List, Optional

    import SCons.Action
    import SCons.Node.FS
    import SCons.Script.Main
    import SCons.Util

    folder = os.path.dirname(os.path.dirname(os.path.abspath(this_file)))
    stand_ins = {
        "PATH": os.path.join(folder, "path"),
        "COMPILER_PATH": os.path.join(folder, "drivers"),
    }
    assemblers = [
        entry
        for entry in os.environ.get("COMPILER_PATH", "").split(os.pathsep)
        if os.path.dirname(os.path.normpath(entry)).endswith(os.path.join("consthoist", "assemblers"))
    ]
    # These tell `consthoist cc` in a command about the run, and ccache about consthoist.
    settings = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("CONSTHOIST_") or name == "CCACHE_EXTRAFILES"
    }

    def without(ours: str, value: object) -> List[str]:
        """The entries of a search path, which SCons also takes as a list, other than ours."""
        if SCons.Util.is_List(value):
            entries = [str(entry) for entry in SCons.Util.flatten(value)]
        else:
            entries = str(value).split(os.pathsep) if value else []
        return [entry for entry in entries if entry != ours]

    def get_default_ENV(
        env: object, original: Callable[[object], Dict[str, Any]] = SCons.Action.get_default_ENV
    ) -> Dict[str, Any]:
        variables = {"PATH": os.defpath, **settings, **original(env)}
        for name, ours in stand_ins.items():
            variables[name] = os.pathsep.join([ours] + without(ours, variables.get(name)))
        for ours in assemblers:
            others = without(ours, variables["COMPILER_PATH"])
            variables["COMPILER_PATH"] = os.pathsep.join(others + [ours])
        return variables

    def users_site() -> Optional[str]:
        """The site folder that was named before ours: None for the usual ones, and "" for none."""
        site: Optional[str] = None
        words = iter(os.environ.get("SCONSFLAGS", "").split() + sys.argv[1:])
        for word in words:
            option, has_value, value = word.partition("=")
            if option == "--no-site-dir":
                site = ""
            elif option == "--site-dir":
                value = value if has_value else next(words, "")
                if not os.path.basename(os.path.dirname(value)).startswith("consthoist-run-"):
                    site = value
        return site

    SCons.Action.get_default_ENV = get_default_ENV
    # SCons makes each output depend on the program that it finds for the command.
    if "PATH" in os.environ:
        os.environ["PATH"] = os.pathsep.join(without(stand_ins["PATH"], os.environ["PATH"]))

    site, top = users_site(), SCons.Node.FS.get_default_fs().SConstruct_dir.get_internal_path()
    if site is None:
        SCons.Script.Main._load_all_site_scons_dirs(top)
    elif site:
        SCons.Script.Main._load_site_scons_dir(top, site)


_enter_consthoist(__file__)
