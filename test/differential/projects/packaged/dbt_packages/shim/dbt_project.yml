name: shim
