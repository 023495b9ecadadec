;; Inflates one snappy or LZ4 block. `npm run gen:wasm` builds this into inflate-blocks-wasm.ts.
;;
;; Both functions take the block at $at to $end, and room for its content at $start to $limit. The block lies before
;; the room, and 16 spare bytes follow each. They give the content's length, or -1 for any fault: the JavaScript
;; decoders then say what it is.
(module
  (memory (export "memory") 4)

  ;; Copies forwards, so that a run may overlap itself. It may spoil up to 15 bytes after the run.
  (func $move (param $from i32) (param $to i32) (param $length i32)
    (local $end i32)
    (local.set $end (i32.add (local.get $to) (local.get $length)))
    (if (i32.ge_u (i32.sub (local.get $to) (local.get $from)) (i32.const 16))
      (then
        (loop $wide
          (v128.store (local.get $to) (v128.load (local.get $from)))
          (local.set $from (i32.add (local.get $from) (i32.const 16)))
          (br_if $wide (i32.lt_u (local.tee $to (i32.add (local.get $to) (i32.const 16))) (local.get $end)))))
      (else
        (loop $narrow
          (i32.store8 (local.get $to) (i32.load8_u (local.get $from)))
          (local.set $from (i32.add (local.get $from) (i32.const 1)))
          (br_if $narrow (i32.lt_u (local.tee $to (i32.add (local.get $to) (i32.const 1))) (local.get $end)))))))

  ;; The block's elements, without the length before them.
  (func (export "snappy") (param $at i32) (param $end i32) (param $start i32) (param $limit i32) (result i32)
    (local $to i32) (local $tag i32) (local $length i32) (local $distance i32) (local $from i32)
    (local.set $to (local.get $start))
    (block $fault
      (loop $element
        (if (i32.eq (local.get $at) (local.get $end))
          (then (return (i32.sub (local.get $to) (local.get $start)))))
        (local.set $tag (i32.load8_u (local.get $at)))
        (local.set $length (i32.add (i32.shr_u (local.get $tag) (i32.const 2)) (i32.const 1)))
        (block $known
          (block $copy
            (block $four_byte_distance
              (block $two_byte_distance
                (block $eleven_bit_distance
                  (block $literal
                    (br_table $literal $eleven_bit_distance $two_byte_distance $four_byte_distance
                      (i32.and (local.get $tag) (i32.const 3))))
                  ;; A literal. A length of 61 to 63 says that one to three bytes hold the real one.
                  (local.set $from (i32.add (local.get $at) (i32.const 1)))
                  (if (i32.gt_u (local.get $length) (i32.const 60))
                    (then
                      (br_if $fault (i32.eq (local.get $length) (i32.const 64)))
                      (local.set $from (i32.add (local.get $from) (i32.sub (local.get $length) (i32.const 60))))
                      (local.set $length
                        (i32.add
                          (i32.const 1)
                          (i32.and
                            (i32.load offset=1 (local.get $at))
                            (i32.shr_u (i32.const -1) (i32.shl (i32.sub (i32.const 64) (local.get $length)) (i32.const 3))))))))
                  (local.set $at (i32.add (local.get $from) (local.get $length)))
                  (br $known))
                (local.set $length (i32.add (i32.and (i32.shr_u (local.get $tag) (i32.const 2)) (i32.const 7)) (i32.const 4)))
                (local.set $distance
                  (i32.or
                    (i32.shl (i32.shr_u (local.get $tag) (i32.const 5)) (i32.const 8))
                    (i32.load8_u offset=1 (local.get $at))))
                (local.set $at (i32.add (local.get $at) (i32.const 2)))
                (br $copy))
              (local.set $distance (i32.load16_u offset=1 (local.get $at)))
              (local.set $at (i32.add (local.get $at) (i32.const 3)))
              (br $copy))
            (local.set $distance (i32.load offset=1 (local.get $at)))
            (local.set $at (i32.add (local.get $at) (i32.const 5))))
          ;; Taking 1 away makes a distance of 0 too large as well.
          (br_if $fault (i32.ge_u (i32.sub (local.get $distance) (i32.const 1)) (i32.sub (local.get $to) (local.get $start))))
          (local.set $from (i32.sub (local.get $to) (local.get $distance))))
        (br_if $fault (i32.gt_u (local.get $at) (local.get $end)))
        (br_if $fault (i32.gt_u (local.get $length) (i32.sub (local.get $limit) (local.get $to))))
        (call $move (local.get $from) (local.get $to) (local.get $length))
        (local.set $to (i32.add (local.get $to) (local.get $length)))
        (br $element)))
    (i32.const -1))

  ;; A length of 15 goes on in the bytes at $at, until one is below 255. Gives the length, and the place after it.
  ;; The spare bytes after the block are zeros, so this ends.
  (func $long_length (param $at i32) (result i32 i32)
    (local $length i32) (local $byte i32)
    (local.set $length (i32.const 15))
    (loop $more
      (local.set $byte (i32.load8_u (local.get $at)))
      (local.set $at (i32.add (local.get $at) (i32.const 1)))
      (local.set $length (i32.add (local.get $length) (local.get $byte)))
      (br_if $more (i32.eq (local.get $byte) (i32.const 255))))
    (local.get $length)
    (local.get $at))

  (func (export "lz4") (param $at i32) (param $end i32) (param $start i32) (param $limit i32) (result i32)
    (local $to i32) (local $token i32) (local $length i32) (local $distance i32)
    (local.set $to (local.get $start))
    (block $fault
      (loop $sequence
        (br_if $fault (i32.ge_u (local.get $at) (local.get $end)))
        (local.set $token (i32.load8_u (local.get $at)))
        (local.set $at (i32.add (local.get $at) (i32.const 1)))

        (if (i32.eq (local.tee $length (i32.shr_u (local.get $token) (i32.const 4))) (i32.const 15))
          (then (call $long_length (local.get $at)) (local.set $at) (local.set $length)))
        (br_if $fault (i32.gt_u (i32.add (local.get $at) (local.get $length)) (local.get $end)))
        (br_if $fault (i32.gt_u (local.get $length) (i32.sub (local.get $limit) (local.get $to))))
        (call $move (local.get $at) (local.get $to) (local.get $length))
        (local.set $to (i32.add (local.get $to) (local.get $length)))
        (if (i32.eq (local.tee $at (i32.add (local.get $at) (local.get $length))) (local.get $end))
          (then (return (i32.sub (local.get $to) (local.get $start)))))

        (local.set $distance (i32.load16_u (local.get $at)))
        (local.set $at (i32.add (local.get $at) (i32.const 2)))
        (br_if $fault (i32.ge_u (i32.sub (local.get $distance) (i32.const 1)) (i32.sub (local.get $to) (local.get $start))))
        (if (i32.eq (local.tee $length (i32.and (local.get $token) (i32.const 15))) (i32.const 15))
          (then (call $long_length (local.get $at)) (local.set $at) (local.set $length)))
        (local.set $length (i32.add (local.get $length) (i32.const 4)))
        (br_if $fault (i32.gt_u (local.get $length) (i32.sub (local.get $limit) (local.get $to))))
        (call $move (i32.sub (local.get $to) (local.get $distance)) (local.get $to) (local.get $length))
        (local.set $to (i32.add (local.get $to) (local.get $length)))
        (br $sequence)))
    (i32.const -1)))
