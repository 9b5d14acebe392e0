"""The program that starts a run under Landlock, and answers for the system calls that it does not cover.

It starts before every run, so it imports little, and nothing from outside this folder."""
