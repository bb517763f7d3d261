; RUN: opt -passes=simplifycfg -S %s | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

%struct.range = type { i32, i32 }

; CHECK-LABEL: @clamp(
; CHECK: %over = icmp sgt i32 %x, %limit
; CHECK: select i1 %over
define i32 @clamp(i32 %x, ptr %range) #0 {
entry:
  %field = getelementptr %struct.range, ptr %range, i64 0, i32 1
  %limit = load i32, ptr %field, align 4
  %over = icmp sgt i32 %x, %limit
  br i1 %over, label %then, label %done

then:
  %below = sub i32 %limit, 1
  br label %done

done:
  %result = phi i32 [ %below, %then ], [ %x, %entry ]
  ret i32 %result
}

; CHECK-LABEL: @twice(
; CHECK: call i32 @clamp(i32 %x, ptr %range)
define i32 @twice(i32 %x, ptr %range) #0 {
  %once = call i32 @clamp(i32 %x, ptr %range)
  %sum = add i32 %once, %once
  ret i32 %sum
}

attributes #0 = { nounwind "target-cpu"="x86-64" }
