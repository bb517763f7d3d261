" For LLVM IR where no other plugin colours it. The server's semantic tokens refine it.
if exists('b:current_syntax') || len(globpath(&runtimepath, 'syntax/llvm.vim', 0, 1)) > 1
  finish
endif
let b:current_syntax = 'llvm'

syntax match llvmNumber /\v<(0x\w+|\d+(\.\d*)?(e[-+]\d+)?)>/
syntax match llvmOpcode /\v(^\s*|\= )@<=(\l*tail )?\l[a-z_]*>:@!/
syntax match llvmType /\v<(i\d+|ptr|void|half|b?float|double|fp128|label|metadata|token)>/
syntax match llvmString /\vc?"[^"]*"/
syntax match llvmLocal /\v\%((\w|[-.$])+|"[^"]*")/
syntax match llvmGlobal /\v\@((\w|[-.$])+|"[^"]*")/
syntax match llvmMetadata /\v[!#](\w|[-.])+/
syntax match llvmLabel /\v^((\w|[-.$])+|"[^"]*"):/
syntax match llvmComment /;.*/ contains=llvmCheck
syntax match llvmCheck /\v(;\s*)@<=\u(\u|\d|[-_])+:/ contained

highlight default link llvmNumber Number
highlight default link llvmOpcode Keyword
highlight default link llvmType Type
highlight default link llvmString String
highlight default link llvmLocal Identifier
highlight default link llvmGlobal Function
highlight default link llvmMetadata Special
highlight default link llvmLabel Label
highlight default link llvmComment Comment
highlight default link llvmCheck PreProc
