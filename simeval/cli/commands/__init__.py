"""One module for each command or group. Importing one adds it to the app."""
