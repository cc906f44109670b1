packages: [{local: kit}, {local: shim}]
