{
  "targets": [
    {
      "target_name": "agentguard",
      "sources": [
        "native/addon.cc",
        "native/maps.cc",
        "native/objects.cc",
        "native/polling.cc",
        "native/sockets.cc",
        "native/system.cc"
      ],
      "include_dirs": ["<!(node -p \"require('node-addon-api').include_dir\")"],
      "defines": ["NAPI_VERSION=8", "NAPI_CPP_EXCEPTIONS"],
      "cflags_cc": ["-fexceptions", "-Wall", "-O1"],
      "cflags_cc!": ["-fno-exceptions"],
      "libraries": ["-lbpf"]
    }
  ]
}
