"""The Python half of the host's runners.

    supervisor      one per host; unconfined; never runs app code; leaves no process behind
      parent        one per version and set of folders; confined; imports the backend
        worker      one per run; confined further

Start-up time is spent on every host start, so these modules import only what is built in or tiny.
"""
