"""The import paths of OpenProgram Applications, so that their backends run unchanged."""
