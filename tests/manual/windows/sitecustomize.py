"""Shows fsdist's own modules the standard library of Windows, in every process with this path.

Other libraries keep the real one, as their compiled parts are those for this system.
"""

import builtins
import types

UNIX_MODULES = {"fcntl", "grp", "posix", "pwd", "resource", "termios", "tty"}
UNIX_NAMES = {
    "os": """chown fchmod fchown fdatasync fork getegid geteuid getgid getloadavg getpgid getpgrp
        getuid killpg lchown mkfifo nice posix_fadvise posix_fallocate pread preadv pwrite pwritev
        readv register_at_fork sched_getaffinity sendfile setsid statvfs sync sync_file_range
        sysconf copy_file_range uname wait writev O_CLOEXEC O_DIRECT O_DIRECTORY O_NOFOLLOW
        O_NONBLOCK O_SYNC""",
    "signal": "alarm pause pthread_kill pthread_sigmask SIGALRM SIGHUP SIGKILL SIGPIPE SIGUSR1",
    "mmap": "MAP_PRIVATE MAP_SHARED MAP_POPULATE PROT_READ PROT_WRITE MADV_SEQUENTIAL",
    "select": "select poll epoll",  # select is there, but takes only sockets
}
WINDOWS_VALUES = {
    "os": {"name": "nt", "O_BINARY": 0},
    "sys": {"platform": "win32"},
    "subprocess": {"CREATE_NEW_PROCESS_GROUP": 0},
}


class View(types.ModuleType):
    def __init__(self, module):
        super().__init__(module.__name__)
        vars(self).update(WINDOWS_VALUES.get(module.__name__, {}), _real=module)
        self._lacking = set(UNIX_NAMES.get(module.__name__, "").split())

    def __getattr__(self, name):
        if name in self._lacking:
            raise AttributeError(f"Windows has no {self.__name__}.{name}")
        return getattr(self._real, name)


def import_as_on_windows(name, globals=None, locals=None, fromlist=(), level=0):
    module = real_import(name, globals, locals, fromlist, level)
    if level or not (globals or {}).get("__name__", "").startswith("fsdist"):
        return module
    if name in UNIX_MODULES:
        raise ImportError(f"Windows has no {name}")
    if module.__name__ not in UNIX_NAMES | WINDOWS_VALUES:
        return module
    if lacking := set(fromlist or ()) & set(UNIX_NAMES.get(name, "").split()):
        raise RuntimeError(f"Windows has no {lacking} in {name}")
    return View(module)


real_import, builtins.__import__ = builtins.__import__, import_as_on_windows
