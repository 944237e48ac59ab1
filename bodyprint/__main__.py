from bodyprint.cli import main

main()
