"""Makes a fault at a chosen moment, in every Python process that has this folder on its path.

FAULT is "ACTION EVENT TEXT SKIP": act at the audit event whose arguments hold TEXT, once it has
passed SKIP times in the process.
"""

import errno
import os
import signal
import sys
import time

ACTION, EVENT, TEXT, SKIP = os.environ["FAULT"].split()
seen = 0


def kill_worker_once():
    try:
        os.mkdir(os.environ["FAULT_MARK"])
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def press_ctrl_c():
    time.sleep(2)  # for the driver to record what has finished
    os.killpg(0, signal.SIGINT)
    time.sleep(2)


ACTIONS = {
    "kill-all": lambda: os.killpg(0, signal.SIGKILL),
    "kill-self": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "kill-once": kill_worker_once,
    "fill-disk": fill_disk,
    "ctrl-c": press_ctrl_c,
    "ctrl-c-in-worker": lambda: os.getpid() != os.getpgrp() and os.killpg(0, signal.SIGINT),
}


def hook(event, arguments):
    global seen
    if event == EVENT and TEXT in str(arguments):
        seen += 1
        if seen > int(SKIP):
            ACTIONS[ACTION]()


sys.addaudithook(hook)
