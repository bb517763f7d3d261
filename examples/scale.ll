; RUN: opt -passes=simplifycfg -S %s
target triple = "x86_64-unknown-linux-gnu"

; x > limit ? ((x - limit) * gain + 128 >> 8) + limit : x
define i32 @scale(i32 %x, i32 %limit, i32 %gain) {
entry:
  %over = icmp sgt i32 %x, %limit
  br i1 %over, label %then, label %done

then:
  %excess = sub i32 %x, %limit
  %wide = mul i32 %excess, %gain
  %rounded = add i32 %wide, 128
  %narrow = ashr i32 %rounded, 8
  %scaled = add i32 %narrow, %limit
  br label %done

done:
  %result = phi i32 [ %scaled, %then ], [ %x, %entry ]
  ret i32 %result
}
