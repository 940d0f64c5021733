include(../../examples/cpp/program.cmake)
find_package(Threads REQUIRED)

deepmap_add_cpp_program(cpp-tests main.cu scenarios.cu members.cu calls.cu polymorphism.cu results.cu alignment.cu
  rests.cu)
target_link_libraries(cpp-tests PRIVATE Threads::Threads)
deepmap_add_cpp_program(cpp-managed main.cu managed.cu)
deepmap_add_cpp_program(cpp-observe main.cu observe.cu)
deepmap_add_test(cpp-tests)
deepmap_add_test(cpp-observe)
deepmap_add_test(cpp-managed)

add_library(cpp_library SHARED library.cpp)
target_link_libraries(cpp_library PUBLIC deepmap::deepmap)
add_executable(cpp-libraries libraries.cpp)
target_link_libraries(cpp-libraries PRIVATE cpp_library)
set_target_properties(cpp_library cpp-libraries PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
deepmap_add_test(cpp-libraries)

add_executable(cpp-statics statics.cpp)
target_link_libraries(cpp-statics PRIVATE deepmap::deepmap)
deepmap_add_test(cpp-statics)

# Compiles refused.cpp with a member of this type, and expects an error that holds these words.
function(refused name member words)
    cmake_parse_arguments(PARSE_ARGV 3 option "" "CALL" "FLAGS")
    if(NOT option_CALL)
        set(option_CALL "deepmap::copyin(holder)")
    endif()
    separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
    add_test(NAME cpp-refuses-${name} COMMAND ${CMAKE_CXX_COMPILER} ${flags} ${option_FLAGS}
        -std=c++${CMAKE_CXX_STANDARD} -fsyntax-only
        "-I$<TARGET_PROPERTY:deepmap::deepmap,INTERFACE_INCLUDE_DIRECTORIES>"
        "-DMEMBER=${member}" "-DCALL=${option_CALL}" "${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp")
    set_tests_properties(cpp-refuses-${name} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*deepmap: [^\n]*${words}")
endfunction()

if(NOT DEEPMAP_TEST_CUDA)
    refused(undescribed Pointing "neither described nor plain.*DEEPMAP_MEMBERS")
    refused(undescribed-element "std::vector<std::string>" "neither described nor plain.*m.skip")
    refused(description-of-a-base Derived "a base's description does not count")
    refused(raw-pointer "double*" "Write m.array")
    refused(restrict-pointer "double** __restrict" "m.jagged")
    refused(raw-pointer-element "std::vector<int*>" "m.pointers")
    refused(reference "int&" "reference member")
    refused(array-without-length "std::unique_ptr<int[]>" "Write m.array")
    refused(vector-of-bool "std::vector<bool>" "Write std::vector<char>")
    refused(stateful-allocator StatefulVector "allocator with no data members")
    refused(plain-with-destructor Owner "cannot be DEEPMAP_PLAIN")
    refused(pointer-as-root "int" "Pass the object" CALL "deepmap::copyin(pointer)")
    refused(const-root "int" "its data is const" CALL "deepmap::update_self(std::as_const(holder))")

    include(CheckCXXSymbolExists)
    check_cxx_symbol_exists(__GLIBCXX__ cstddef DEEPMAP_USES_LIBSTDCXX)
    if(DEEPMAP_USES_LIBSTDCXX)
        refused(debug-container "std::vector<int>" "Build without _GLIBCXX_DEBUG" FLAGS -D_GLIBCXX_DEBUG)
    endif()
endif()
