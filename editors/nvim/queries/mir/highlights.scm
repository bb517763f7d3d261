[(comment) (yaml_comment) (inline_comment)] @comment

((ir_line) @comment
  (#lua-match? @comment "^;"))

; RUN and CHECK lines.
([(comment) (yaml_comment) (ir_line)] @keyword.directive
  (#lua-match? @keyword.directive "^[#;]%s*%u[%u%d_-]+:"))

[(document_start) (document_end) "|"] @punctuation.special

(key) @property

(entry
  (key) @_key
  (value) @function
  (#eq? @_key "name"))

((value) @boolean
  (#any-of? @boolean "true" "false"))

[(block_name) (block_ref)] @label

(block_attribute (identifier) @attribute)

["successors" "liveins" "target-flags"] @keyword

(attachment . _ @keyword)

(opcode) @keyword

[(instruction_flag) (register_flag)] @keyword.modifier

(physical_register) @variable.builtin

(virtual_register) @variable

(no_register) @constant.builtin

((physical_register) @constant.builtin
  (#eq? @constant.builtin "$noreg"))

[(subregister) (subregister_index)] @variable.member

(register_class) @type

[(global) (external_symbol) (mc_symbol)] @function

[(stack_object) (constant_pool_index) (jump_table_index) (ir_value) (ir_block)] @constant

[(metadata_ref) (metadata_name)] @attribute

[(string) (quoted_ir)] @string

(integer) @number

(float) @number.float

"=" @operator

["," ":" "::"] @punctuation.delimiter

["(" ")" (bundle_start) (bundle_end)] @punctuation.bracket
