from chainer_nlp.cli.main import main

main()
