# Each example is also a test: it must run, and print what is expected of it.
function(rocelab_example name expected)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE rocelab::rocelab rocelab_warnings)
  add_test(NAME example_${name} COMMAND ${name})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

rocelab_example(rate_machine "304us +256.3Gbps")
rocelab_example(incast "completed: 8 flows")
rocelab_example(own_controller "the solvers agree within 10%")
