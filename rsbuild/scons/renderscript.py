"""The SCons tool: `Environment(tools=["renderscript"], toolpath=[PyPackageDir("rsbuild.scons")])`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import SCons.Script
from SCons.Environment import Environment
from SCons.Errors import UserError
from SCons.Node import Node, NodeList
from SCons.Node.FS import File

from rsbuild.build.graph import Step
from rsbuild.build.steps import GRAPH
from rsbuild.errors import Error, InputError
from rsbuild.scons.baseline import UPDATE_ALIAS, declare_baseline
from rsbuild.scons.builders import SconsDriver
from rsbuild.scons.cache import LocklessCacheDir
from rsbuild.scons.faults import as_errors
from rsbuild.scons.files import BuildFile, CheckedLibrary, file_of
from rsbuild.scons.java import declare_aar, declare_java
from rsbuild.scons.jnilibs import declare_jni_libs
from rsbuild.scons.jobs import take_news
from rsbuild.scons.libraries import declare_libraries
from rsbuild.scons.nodes import tell_scons
from rsbuild.scons.settings import DEFAULTS, Settings

Declaration = Callable[[Settings, Any, list[Node]], list[BuildFile]]


def generate(env: Environment) -> None:
    env.SetDefault(**DEFAULTS, CACHEDIR_CLASS=LocklessCacheDir)
    SCons.Script.DefaultEnvironment().SetDefault(CACHEDIR_CLASS=LocklessCacheDir)  # for the global CacheDir()
    for step in GRAPH.steps.values():
        if step.has_builder:
            env.AddMethod(_method(_single_step(step)), f"Rs{step.name.title()}")
    env.AddMethod(_method(_library), "RsLibrary")
    env.AddMethod(_method(_jni_libs), "RsJniLibs")
    env.AddMethod(_method(_java), "RsJava")
    env.AddMethod(_method(_aar), "RsAar")
    env.AddMethod(_method(_baseline), "RsBaseline")


def exists(env: Environment) -> bool:
    return True


def _method(declaration: Declaration) -> Callable[..., NodeList]:
    """Gives a declaration a builder's arguments: an optional target, the sources, and overrides."""

    def method(env: Environment, target: Any = None, source: Any = None, **overrides: Any) -> NodeList:
        if source is None:
            target, source = None, target
        try:
            with as_errors():
                settings = Settings(env.Override(overrides))
                return _declare(declaration, settings, target, env.arg2nodes(source, env.fs.Entry))
        except Error as error:
            raise UserError(str(error)) from None

    return method


def _declare(declaration: Declaration, settings: Settings, target: Any, sources: list[Node]) -> NodeList:
    if not sources and not (declaration is _library and settings.intrinsics and settings.env["RS_INTRINSICS"]):
        raise InputError("there are no sources")
    files = declaration(settings, target, sources)
    tell_scons(take_news())
    settings.folder.settle()
    return NodeList([file.node for file in files])


def _single_step(step: Step) -> Declaration:
    def declaration(settings: Settings, target: Any, sources: list[Node]) -> list[BuildFile]:
        named = file_of(settings.env.arg2nodes(target, settings.env.fs.File)[0]) if target else None
        files = [file_of(settings.env.fs.File(source)) for source in sources]
        return SconsDriver(settings).single_step(step, files, named)

    return declaration


def _library(settings: Settings, target: Any, sources: list[Node]) -> list[BuildFile]:
    if target:
        raise InputError("RsLibrary takes only sources: a library is named after its script", "RS_OUT sets the folder")
    return [library.file for library in declare_libraries(settings, sources)]


def _jni_libs(settings: Settings, target: Any, libraries: list[Node]) -> list[BuildFile]:
    folder = settings.env.Dir(target) if target else settings.out.Dir("jniLibs")
    return declare_jni_libs(settings, folder, _checked(libraries))


def _java(settings: Settings, target: Any, libraries: list[Node]) -> list[BuildFile]:
    if target:
        raise InputError("RsJava takes only libraries", "it fills the folders java and desktop under RS_OUT")
    return declare_java(settings, _checked(libraries))


def _aar(settings: Settings, target: Any, libraries: list[Node]) -> list[BuildFile]:
    return declare_aar(settings, _checked(libraries), file_of(settings.env.File(target)) if target else None)


def _baseline(settings: Settings, target: Any, libraries: list[Node]) -> list[BuildFile]:
    if not target:
        raise InputError("RsBaseline needs the baseline's path first, and then the libraries")
    update = UPDATE_ALIAS in SCons.Script.COMMAND_LINE_TARGETS
    return declare_baseline(settings, file_of(settings.env.File(target)), _checked(libraries), update=update)


def _checked(libraries: list[Node]) -> list[CheckedLibrary]:
    if found := [library for node in libraries if isinstance(node, File) and (library := file_of(node).library)]:
        return found
    raise InputError("this is not a library that RsLibrary or RsCheck returned", place=str(libraries[0]))
