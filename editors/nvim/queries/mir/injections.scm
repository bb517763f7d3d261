; Takes effect where a parser for LLVM IR is installed.
((ir_line) @injection.content
  (#set! injection.language "llvm")
  (#set! injection.combined))
