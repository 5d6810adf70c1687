"""The K2VV method: send the user's own requests, and compare the replies with a reference's.

    workflow: traffic -> run -> answer -> results (on disk) -> comparison

Files are read a line at a time and indexed in scratch databases, so memory does not grow with them.
"""
