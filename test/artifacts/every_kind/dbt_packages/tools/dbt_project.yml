name: tools
