" For dumps, and wherever the tree-sitter parser is not built. The server's semantic tokens refine it.
if exists('b:current_syntax')
  finish
endif
let b:current_syntax = 'mir'

syntax match mirNumber /\v<(0x\x+|\d+(\.\d+)?)>/
syntax match mirString /"[^"]*"/
syntax match mirOpcode /\v(^\s+|\= )((\l|-)+ )*\zs\a\w*>[-:]@!/
syntax match mirFlag /\v<(implicit(-def)?|def|dead|killed|undef|internal|early-clobber|renamable|frame-setup|frame-destroy)>/
syntax match mirKey /\v^\s*\zs\a(\w|-)*\ze:(\s|$)/
syntax match mirRegister /\v[$%](\w|[-.])+/
syntax match mirBlock /\v\%?<bb\.\d+(\.[^ ,():]+)?/
syntax match mirGlobal /\v[@&](\w|[-.$])+/
syntax match mirComment /\v(^\s*#|;).*/ contains=mirCheck
syntax match mirComment +/\*.\{-}\*/+
syntax match mirCheck /\v([#;]\s*)@<=\u(\u|\d|[-_])+:/ contained
syntax match mirBanner /\v^(# )?\*\*\* IR .*/

highlight default link mirNumber Number
highlight default link mirString String
highlight default link mirOpcode Keyword
highlight default link mirFlag StorageClass
highlight default link mirKey Identifier
highlight default link mirRegister Special
highlight default link mirBlock Label
highlight default link mirGlobal Function
highlight default link mirComment Comment
highlight default link mirCheck PreProc
highlight default link mirBanner Title
