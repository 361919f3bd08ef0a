"""What the JavaScript and TypeScript runners share."""
