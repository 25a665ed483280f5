"""What lists are worth: accuracy, dissemination and exposure."""
