# Writes OUTPUT, a C file whose `source_stamp` has a hash of FILES (paths under ROOT).
set(hashes "")
string(REPLACE "|" ";" FILES "${FILES}")
foreach(path IN LISTS FILES)
  file(SHA1 "${ROOT}/${path}" hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA1 stamp "${hashes}")
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n"
  "const char source_stamp[] = \"tune was built from sources ${stamp}\";\n")
