"""A job that lets made-up secrets reach its trace in each way that a real one can."""

import os
import threading
import time

import torch

import graphtrace


@torch.compile
def scale(x, cfg):
    if cfg["api_key"] == "sk-madeUp0inSource1Line2abcdefXYZ":
        return x * 2
    return x.sin() if cfg["login"]["password"] == "correct horse, 9 staples" else x.cos()


def attn(KEY, pad_token):
    return KEY + len(pad_token)


@torch.compile
def attend(keys, note):
    out = attn(KEY=keys.cos(), pad_token="<pad>") * len({"auth_token": "l1teral-in-c0de-7731"})
    return out + 1 if note.endswith("!") else out


x = torch.ones(4)
for step in range(4):
    graphtrace.step()
    key = "sk-madeUp0inSource1Line2abcdefXYZ" if step < 2 else "plain" + "0nlyKn0wn" * 30
    scale(x, {"api_key": key, "login": {"password": "correct horse, 9 staples" if step < 3 else "other-Pa55phrase"}})
    # Nothing here says that it is a secret; the environment does.
    attend(x, "using " + os.environ["TORCH_HUB_TOKEN"] if step < 1 else "b")
graphtrace.mark("logged in with hf_madeUpT0kenInAMark0123456789abcd")
graphtrace.mark("connect password=m4rked-pw retries=3")
graphtrace.mark("saw 4096 tokens")

with torch.profiler.record_function("fetch password=sp4n-pw-55"):
    scale(x, {"api_key": key, "login": {"password": "other-Pa55phrase"}})
# Only the exception, the thread's name and the span above say that these are secrets.
with torch.profiler.record_function("retry with exc3ption-pw, thr34d-pw-81 and sp4n-pw-55"):
    waiter = threading.Thread(target=time.sleep, args=[3], name="upload --api-key thr34d-pw-81")
    waiter.start()
    waiter.join()
raise RuntimeError("cannot log in: password: exc3ption-pw")
