from moconv.cli import main

main()
