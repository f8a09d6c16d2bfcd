"""One module a command, named in `app.COMMANDS_BY_JOB`. Each imports what is slow only when it runs."""
