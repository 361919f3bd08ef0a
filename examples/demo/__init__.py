"""The project and the scripted Worker behind `bondsmith demo`."""
