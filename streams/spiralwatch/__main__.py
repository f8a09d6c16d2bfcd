from spiralwatch.cli import main

main()
