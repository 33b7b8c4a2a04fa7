from tfmodels.cli import console

console()
