# Builds the programs with directive loops for GCC's NVIDIA offload. build-gpu calls it from the repository's root, with
# OUT for the programs, WORK for the objects, and LIBRARIES for the folder of libdeepmap.so.
warnings := -O2 -Wall -Wextra -Werror -pedantic -Iinclude
offload := -foffload=nvptx-none -foffload-options=nvptx-none=-misa=sm_80 -fcf-protection=none -fno-stack-protector
openacc := -fopenacc $(offload)
openmp := -fopenmp -DTEST_OPENMP $(offload)
plain :=
host_only := -fopenmp -DTEST_OPENMP -foffload=disable
link := -no-pie -s -L$(LIBRARIES) -ldeepmap -lm

c := gcc -std=c99 $(warnings)
mpi_c := mpicc -std=c99 $(warnings)
cpp := g++ -std=c++17 $(warnings)
# Each kind of build has a folder for its module files.
fortran = mkdir -p $(WORK)/$1 && gfortran -std=f2018 $(warnings) $($1) -I$(WORK)/core -J$(WORK)/$1
headers := $(shell find include -type f) tests/directives/dialect.h tests/directives/grid.hpp tests/directives/Makefile
sources = $(filter %.c %.cpp %.f90 %.F90 %.o,$(filter-out $(headers),$^))

programs := loops-openacc loops-openmp setup-openacc setup-openmp setup-host_only matrix-openacc matrix-openmp flow \
    halo ranks peer mock/libgomp-plugin-nvptx.so.1
programs += $(foreach runtime,openacc openmp,clauses-$(runtime) liblate-$(runtime).so static-loops-$(runtime) \
    static-clauses-$(runtime))
programs += first bins correlation-openacc correlation-plain correlation-mixed components-openacc components-openmp
all: $(addprefix $(OUT)/,$(programs))
.SECONDARY:

$(OUT)/mock/libgomp-plugin-nvptx.so.1: tests/directives/mock_plugin.c
	mkdir -p $(@D) && $(c) -Wno-unused-parameter -shared -fPIC $< -o $@

# ---- C and C++ ----

$(WORK)/plain_file-%.o: tests/directives/plain_file.c $(headers)
	$(c) $(filter -D%,$($*)) -c $< -o $@
$(OUT)/setup-%: tests/directives/setup.c $(WORK)/plain_file-%.o $(headers)
	$(c) $($*) $(sources) $(link) -o $@
$(WORK)/loops-%.o: tests/directives/loops.cpp $(headers)
	$(cpp) $($*) -c $< -o $@
$(WORK)/clauses-%.o: tests/directives/clauses.cpp $(headers)
	$(cpp) $($*) -c $< -o $@
$(OUT)/loops-%: $(WORK)/loops-%.o
	$(cpp) $($*) $< $(link) -o $@
# libgomp comes before libdeepmap here, and is bound at once into a read-only table.
$(OUT)/clauses-%: $(WORK)/clauses-%.o
	$(cpp) $($*) $< -lgomp $(link) -ldl -Wl,-z,now,-z,relro -o $@
# GCC's table of offloaded functions is not position-independent.
$(OUT)/liblate-%.so: tests/directives/late_library.c $(headers)
	$(c) $($*) -shared -fPIC -Wl,-z,notext $< -s -o $@
# A libgomp that is linked into the program cannot be redirected.
$(OUT)/static-loops-%: $(WORK)/loops-%.o
	$(cpp) $($*) $< -l:libgomp.a $(link) -o $@
$(OUT)/static-clauses-%: $(WORK)/clauses-%.o
	$(cpp) $($*) $< -l:libgomp.a $(link) -ldl -o $@
$(OUT)/matrix-%: examples/%/matrix.cpp examples/openacc/array2d.hpp $(headers)
	$(cpp) $($*) $< $(link) -o $@
$(OUT)/flow: examples/openacc/flow.cpp $(headers)
	$(cpp) $(openacc) $< $(link) -o $@
$(OUT)/peer: bench/directives/peer.cpp $(headers)
	$(cpp) $(openacc) $< $(link) -o $@
$(OUT)/halo: examples/mpi/halo.c $(headers)
	$(mpi_c) $(openacc) $< $(link) -o $@
$(OUT)/ranks: tests/mpi/ranks.c tests/c/check.h $(headers)
	$(mpi_c) $< $(link) -o $@

# ---- Fortran ----

fortran_link := $(WORK)/deepmap.o -static-libgfortran $(link)

$(WORK)/deepmap.o: include/deepmap.f90 $(headers)
	$(call fortran,core) -c $< -o $@
$(WORK)/bridge-openmp.o: include/deepmap_openmp.F90 $(WORK)/deepmap.o
	$(call fortran,openmp) -c $< -o $@
$(WORK)/bridge-%.o: include/deepmap_openacc.F90 $(WORK)/deepmap.o
	$(call fortran,$*) -c $< -o $@

# Fortran 2018 calls common blocks obsolescent.
common_blocks := -std=gnu -Wno-pedantic

$(OUT)/first: examples/openacc/first.f90 $(WORK)/bridge-openacc.o
	$(call fortran,openacc) $(sources) $(fortran_link) -o $@
$(OUT)/bins: $(wildcard examples/openacc/bins/*) $(WORK)/bridge-openacc.o
	$(call fortran,openacc) $(common_blocks) $(sources) $(fortran_link) -o $@
$(OUT)/components-%: tests/directives/components.F90 $(WORK)/bridge-%.o
	$(call fortran,$*) $(common_blocks) $(sources) $(fortran_link) -o $@

$(WORK)/correlation-%.o: examples/openacc/correlation.F90 $(WORK)/bridge-%.o
	$(call fortran,$*) -c $< -o $@
$(OUT)/correlation-%: $(WORK)/correlation-%.o $(WORK)/bridge-%.o
	$(call fortran,$*) $(sources) $(fortran_link) -o $@
# The bridge has OpenACC, and the file with the loop has not.
$(OUT)/correlation-mixed: $(WORK)/correlation-plain.o $(WORK)/bridge-openacc.o
	$(call fortran,openacc) $(sources) $(fortran_link) -o $@
