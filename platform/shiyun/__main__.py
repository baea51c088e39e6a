from shiyun.cli.main import main

main()
