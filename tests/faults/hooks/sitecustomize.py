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


def is_first_time():
    try:
        os.mkdir(os.environ["FAULT_MARK"])
    except FileExistsError:
        return False
    return True


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def press_ctrl_c():
    if is_first_time():
        time.sleep(2)  # for the driver to record what has finished
        os.killpg(0, signal.SIGINT)
        time.sleep(2)


ACTIONS = {
    "kill-all": lambda: os.killpg(0, signal.SIGKILL),
    "kill-self": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "kill-once": lambda: is_first_time() and os.kill(os.getpid(), signal.SIGKILL),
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


# A test runner in the background hands down an ignored SIGINT, unlike a terminal.
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(hook)
