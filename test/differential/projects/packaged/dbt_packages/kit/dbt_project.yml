name: kit
vars: {everywhere: kit, scoped: kit, private: kit}
