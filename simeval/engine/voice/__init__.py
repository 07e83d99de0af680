"""Spoken and Live conversations. This needs the audio extra, and is imported only for a case that has one."""
