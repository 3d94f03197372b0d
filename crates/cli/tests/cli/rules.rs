//! Which kernels are communication.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;

fn of_kernels(names: &[&str]) -> Folder {
    Folder::of(trace(names.iter().zip(0..).map(|(name, index)| kernel(name, index * 10, 5))))
}

fn others_than(class: &str, names: &[&str]) -> Vec<Value> {
    of_kernels(names)
        .show("kernels", "class name")
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row[0] != class)
        .cloned()
        .collect()
}

#[test]
fn collectives_of_every_library_are_communication() {
    let names = [
        "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWorkElem)",
        "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)",
        "void rccl_main_kernel<1>()",
        "void vllm::cross_device_reduce_1stage<__half, 8>(vllm::RankData*)",
        "_ZN4vllm26cross_device_reduce_2stageIfLi2EEEvPv",
        "void (anonymous namespace)::two_shot_all_reduce_kernel_inplace<c10::BFloat16, 16, 2>(c10::BFloat16**)",
        "void (anonymous namespace)::multimem_all_gather_kernel<16>(char*)",
        "void c10d::intra_node_comm::oneShotAllReduceKernel<8u>(at::BFloat16*)",
        "c10d::symmetric_memory::barrier_kernel(unsigned int**, int)",
        "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>(Params)",
        "void deep_ep::internode_ll::dispatch<true, 7168>(void*)",
        "void deep_ep::intranode::cached_notify_combine<8>(void**)",
        "void deep_ep::elastic::hybrid_combine_impl<2>(void*)",
    ];
    assert_eq!(others_than("communication", &names), [Value::Null; 0]);
}

#[test]
fn look_alikes_are_compute() {
    let names = [
        "triton_poi_fused_add_all_reduce_4",
        "void small_reduce_kernel<float>(float*)",
        "void softmax<cub::BlockAllReduce>(all_reduce_params)",
        "void cub::DeviceReduceByKeyKernel<cub::DispatchReduceByKey<long>>(long*)",
        "void flash::flash_fwd_splitkv_combine_kernel<4>(Params)",
        "void deep_ep::layout::get_dispatch_layout<256>(long const*)",
        "input_reduce_scatter_fusion",
        "SyncClusterKernel",
    ];
    assert_eq!(others_than("compute", &names), [Value::Null; 0]);
}

#[test]
fn a_users_rules_come_first() {
    let rules = "[[rule]]\nclass = 'communication'\nkernel = '^ring_'\n[[rule]]\nclass = 'copy'\nkernel = 'nccl'";
    let folder = of_kernels(&["ring_exchange", "nccl_pack", "gemm"]).with("mine.toml", rules);
    assert_eq!(folder.show("devices --rules mine.toml", "compute_us comm_us copy_us"), json!([[5, 5, 5]]));
    assert_eq!(folder.show("devices", "compute_us comm_us copy_us"), json!([[10, 5, 0]]));
}

#[test]
fn a_bad_rule_names_its_file_and_fault() {
    for (rules, fault) in [
        ("[[rule]]\nclass = 'talk'", "unknown variant"),
        ("[[rule]]\nclass = 'copy'", "rule 1 needs"),
        ("[[rule]]\nclass = 'copy'\nhlo = '('", "unclosed group"),
    ] {
        let outcome = of_kernels(&["k"]).with("mine.toml", rules).run("report . --rules mine.toml");
        outcome.fails(1, "mine.toml: ");
        outcome.fails(1, fault);
    }
}
