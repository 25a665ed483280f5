name: dissemination
